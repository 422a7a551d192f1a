-- What the 23 queries of the Nexmark benchmark compute, over the views of tables.sql. cep and Flink
-- run this text. duckdb.sql and flink.sql have those that the one or the other needs respelled.

-- q0: every bid
SELECT auction, bidder, price, ts, extra FROM bids

-- q1: prices in another currency
SELECT auction, bidder, CAST(price * 0.908 AS DECIMAL(23, 3)) AS euros, ts, extra FROM bids

-- q2: the bids on some auctions
SELECT auction, price FROM bids WHERE MOD(auction, 123) = 0

-- q3: who sells in one category, in three states
SELECT p.name, p.city, p.state, a.id
FROM auctions a JOIN people p ON p.id = a.seller
WHERE a.category = 10 AND p.state IN ('CA', 'ID', 'OR')

-- q4: the mean winning price of each category
SELECT category, CAST(FLOOR(AVG(winning)) AS BIGINT) AS mean
FROM (SELECT a.category, MAX(b.price) AS winning
      FROM auctions a JOIN bids b ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires
      GROUP BY a.id, a.category)
GROUP BY category

-- q5: the auctions with the most bids in the last 10 seconds, every 2 seconds
WITH counts AS (
  SELECT auction, window_start AS opens, window_end AS closes, COUNT(*) AS n
  FROM TABLE(HOP(TABLE bids, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
  GROUP BY window_start, window_end, auction)
SELECT c.auction, c.n
FROM counts c JOIN (SELECT opens, closes, MAX(n) AS most FROM counts GROUP BY opens, closes) m
  ON c.opens = m.opens AND c.closes = m.closes AND c.n >= m.most

-- q6: each seller's mean winning price over an auction and the ten before it
SELECT seller, CAST(FLOOR(AVG(price) OVER (
  PARTITION BY seller ORDER BY ts, id ROWS BETWEEN 10 PRECEDING AND CURRENT ROW)) AS BIGINT) AS mean
FROM (SELECT a.id, a.seller, b.price, b.ts,
             ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.ts) AS place
      FROM auctions a JOIN bids b ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires)
WHERE place = 1

-- q7: the highest bids of each 10 seconds
SELECT b.auction, b.price, b.bidder, b.ts, b.extra
FROM bids b JOIN (
  SELECT window_end AS closes, MAX(price) AS highest
  FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND))
  GROUP BY window_start, window_end) w
  ON b.price = w.highest AND b.ts BETWEEN w.closes - INTERVAL '10' SECOND AND w.closes

-- q8: the people who opened an auction in the 10 seconds in which they joined
SELECT p.id, p.name, p.window_start
FROM (SELECT id, name, window_start, window_end
      FROM TABLE(TUMBLE(TABLE people, DESCRIPTOR(ts), INTERVAL '10' SECOND))
      GROUP BY window_start, window_end, id, name) p
JOIN (SELECT seller, window_start, window_end
      FROM TABLE(TUMBLE(TABLE auctions, DESCRIPTOR(ts), INTERVAL '10' SECOND))
      GROUP BY window_start, window_end, seller) a
  ON a.seller = p.id AND a.window_start = p.window_start AND a.window_end = p.window_end

-- q9: each auction with its winning bid
SELECT id, item, description, opening, reserve, ts, expires, seller, category, extra,
       auction, bidder, price, bid_ts, bid_extra
FROM (SELECT a.*, b.auction, b.bidder, b.price, b.ts AS bid_ts, b.extra AS bid_extra,
             ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.ts /*, b.arrival */) AS place
      FROM auctions a JOIN bids b ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires)
WHERE place = 1

-- q10: every bid, into files by its day and minute
SELECT auction, bidder, price, ts, extra,
       DATE_FORMAT(ts, 'yyyy-MM-dd') AS dt, DATE_FORMAT(ts, 'HH:mm') AS hm
FROM bids

-- q11: the bids of each bidder's sessions
SELECT bidder, COUNT(*) AS n, SESSION_START(ts, INTERVAL '10' SECOND) AS opens,
       SESSION_END(ts, INTERVAL '10' SECOND) AS closes
FROM bids GROUP BY bidder, SESSION(ts, INTERVAL '10' SECOND)

-- q12: each bidder's bids in each 10 seconds of processing time
WITH seen AS (SELECT bidder, PROCTIME() AS seen_at FROM bids)
SELECT bidder, COUNT(*) AS n, window_start, window_end
FROM TABLE(TUMBLE(TABLE seen, DESCRIPTOR(seen_at), INTERVAL '10' SECOND))
GROUP BY window_start, window_end, bidder

-- q13: every bid, with a label from a table
SELECT b.auction, b.bidder, b.price, b.ts, l.label
FROM (SELECT *, PROCTIME() AS seen_at FROM bids) b
JOIN labels FOR SYSTEM_TIME AS OF b.seen_at AS l ON l.code = MOD(b.auction, 10000)

-- q14: bids in a range of prices, with the time of day and a count of letters
SELECT auction, bidder, CAST(price * 0.908 AS DECIMAL(23, 3)) AS euros,
       CASE WHEN HOUR(ts) BETWEEN 8 AND 18 THEN 'day'
            WHEN HOUR(ts) <= 6 OR HOUR(ts) >= 20 THEN 'night' ELSE 'between' END AS daytime,
       ts, extra, CHAR_LENGTH(extra) - CHAR_LENGTH(REPLACE(extra, 'c', '')) AS letters
FROM bids WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000

-- q15: each day's bids, bidders and auctions, in all and in three ranges of price
SELECT DATE_FORMAT(ts, 'yyyy-MM-dd') AS dt, $counts FROM bids GROUP BY DATE_FORMAT(ts, 'yyyy-MM-dd')

-- q16: the same for each channel, with its last minute
SELECT channel, DATE_FORMAT(ts, 'yyyy-MM-dd') AS dt, MAX(DATE_FORMAT(ts, 'HH:mm')) AS hm, $counts
FROM bids GROUP BY channel, DATE_FORMAT(ts, 'yyyy-MM-dd')

-- q17: each auction's bids and prices, by day
SELECT auction, DATE_FORMAT(ts, 'yyyy-MM-dd') AS dt, COUNT(*) AS n,
       COUNT(*) FILTER (WHERE price < 10000) AS cheap,
       COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middling,
       COUNT(*) FILTER (WHERE price >= 1000000) AS dear,
       MIN(price) AS lowest, MAX(price) AS highest, CAST(FLOOR(AVG(price)) AS BIGINT) AS mean,
       SUM(price) AS total
FROM bids GROUP BY auction, DATE_FORMAT(ts, 'yyyy-MM-dd')

-- q18: each bidder's last bid on each auction
SELECT auction, bidder, price, channel, url, ts, extra
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY ts DESC /*, arrival */) AS place
      FROM bids)
WHERE place = 1

-- q19: each auction's ten highest bids, with their ranks
SELECT auction, bidder, price, channel, url, ts, extra, place
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC /*, arrival */) AS place
      FROM bids)
WHERE place <= 10

-- q20: the bids of one category, each with its auction
SELECT b.auction, b.bidder, b.price, b.channel, b.url, b.ts AS bid_ts, b.extra AS bid_extra,
       a.item, a.description, a.opening, a.reserve, a.ts, a.expires, a.seller, a.category, a.extra
FROM bids b JOIN auctions a ON a.id = b.auction
WHERE a.category = 10

-- q21: the number of each bid's channel, from its name or its URL
SELECT auction, bidder, price, channel,
       CASE LOWER(channel) WHEN 'search' THEN '0' WHEN 'mail' THEN '1' WHEN 'social' THEN '2'
            WHEN 'direct' THEN '3' ELSE REGEXP_EXTRACT(url, '(&|^)partner=([^&]*)', 2) END AS number
FROM bids
WHERE REGEXP_EXTRACT(url, '(&|^)partner=([^&]*)', 2) <> ''
   OR LOWER(channel) IN ('search', 'mail', 'social', 'direct')

-- q22: the folders of each bid's URL
SELECT auction, bidder, price, channel, SPLIT_INDEX(url, '/', 3) AS top_folder,
       SPLIT_INDEX(url, '/', 4) AS middle_folder, SPLIT_INDEX(url, '/', 5) AS last_folder
FROM bids
