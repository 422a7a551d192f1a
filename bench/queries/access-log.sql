-- Requests and bytes, for each status and minute.
SELECT window_start, status, count(*) AS requests, sum(bytes) AS bytes
FROM TUMBLE(requests, ts, INTERVAL '1' MINUTE)
GROUP BY window_start, status
