import gzip

from tests.weather_files import write_netcdf


def test_upload_describe_list_and_delete(server, tmp_path):
    content = write_netcdf(tmp_path / "file", longitude=range(170, 200, 2)).read_bytes()
    info = server.call("POST", "/v1/weather", files={"file": gzip.compress(content)})
    assert (info["format"], info["times"], info["west_deg"], info["east_deg"]) == ("netcdf", 3, 170, -162)
    assert info["periods"] == [{"start": "2018-06-01T12:00:00Z", "end": "2018-06-01T18:00:00Z"}]
    assert info["levels_hpa"] == [1000, 700, 500, 300, 250, 200]
    path = f"/v1/weather/{info['id']}"
    assert server.call("GET", path) == info
    assert info in server.call("GET", "/v1/weather")["items"]
    assert server.http.delete(path).status_code == 204
    server.refusal("GET", path, 404)


def test_a_damaged_file_is_refused_and_the_server_lives(server):
    assert "damaged" in server.refusal(
        "POST", "/v1/weather", content=b"\x89HDF\r\n\x1a\n" + bytes(range(256))
    )
    server.call("GET", "/healthz")
