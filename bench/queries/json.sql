-- Failed requests, for each region and ten seconds.
SELECT window_start, geo.region AS region, count(*) AS failures, avg(ms) AS mean
FROM TUMBLE(requests, ts, INTERVAL '10' SECOND)
WHERE status >= 400
GROUP BY window_start, geo.region
