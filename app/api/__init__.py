"""HTTP: one router a resource, the error table and the web page."""
