-- tables: `arrival` decides between rows that a ranking leaves tied
CREATE TABLE events AS
SELECT *, row_number() OVER () AS arrival FROM read_json($events, sample_size = 1000);
CREATE VIEW people AS SELECT person.* REPLACE (person.ts::TIMESTAMP AS ts) FROM events WHERE kind = 0;
CREATE VIEW auctions AS
SELECT auction.* REPLACE (auction.ts::TIMESTAMP AS ts, auction.expires::TIMESTAMP AS expires)
FROM events WHERE kind = 1;
CREATE VIEW bids AS SELECT bid.* REPLACE (bid.ts::TIMESTAMP AS ts), arrival FROM events WHERE kind = 2;
CREATE TABLE labels AS FROM read_csv($labels, header = false, names = ['code', 'label']);
CREATE MACRO date_format(t, form) AS
  CASE form WHEN 'HH:mm' THEN strftime(t, '%H:%M') ELSE strftime(t, '%Y-%m-%d') END;
CREATE MACRO split_index(text, separator, n) AS split_part(text, separator, n + 1);
CREATE MACRO ten_seconds(t) AS time_bucket(INTERVAL 10 SECOND, t);

-- q5:
WITH counts AS (
  SELECT auction, time_bucket(INTERVAL 2 SECOND, ts) - back * INTERVAL 2 SECOND AS opens, count(*) AS n
  FROM bids, range(5) AS steps(back) GROUP BY ALL)
SELECT auction, n FROM counts QUALIFY n = max(n) OVER (PARTITION BY opens)

-- q7:
SELECT b.auction, b.price, b.bidder, b.ts, b.extra
FROM bids b JOIN (SELECT ten_seconds(ts) AS opens, max(price) AS highest FROM bids GROUP BY ALL) w
  ON b.price = w.highest AND b.ts BETWEEN w.opens AND w.opens + INTERVAL 10 SECOND

-- q8:
SELECT DISTINCT p.id, p.name, ten_seconds(p.ts) AS window_start
FROM people p JOIN auctions a ON a.seller = p.id AND ten_seconds(a.ts) = ten_seconds(p.ts)

-- q11:
WITH marked AS (
  SELECT bidder, ts, ts >= lag(ts) OVER (PARTITION BY bidder ORDER BY ts) + INTERVAL 10 SECOND AS begins
  FROM bids),
numbered AS (
  SELECT *, count(*) FILTER (begins) OVER (PARTITION BY bidder ORDER BY ts) AS session FROM marked)
SELECT bidder, count(*) AS n, min(ts) AS opens, max(ts) + INTERVAL 10 SECOND AS closes
FROM numbered GROUP BY bidder, session

-- q12: in a file, processing time is event time
SELECT bidder, count(*) AS n, ten_seconds(ts) AS window_start,
       ten_seconds(ts) + INTERVAL 10 SECOND AS window_end
FROM bids GROUP BY ALL

-- q13:
SELECT b.auction, b.bidder, b.price, b.ts, l.label FROM bids b JOIN labels l ON l.code = b.auction % 10000
