-- The slowest twentieth of the requests, with all their columns.
SELECT * FROM requests WHERE ms > 950
