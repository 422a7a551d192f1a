SELECT date_trunc('minute', strptime(clock, '[%d/%b/%Y:%H:%M:%S')) AS window_start, status,
       count(*) AS requests, sum(bytes) AS bytes
FROM requests GROUP BY ALL
