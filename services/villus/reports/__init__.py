"""HTML, pictures, GeoJSON and spreadsheets."""
