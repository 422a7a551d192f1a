CREATE TABLE events (
  kind INT,
  person ROW<id BIGINT, name STRING, email STRING, card STRING, city STRING, state STRING,
             ts TIMESTAMP(3), extra STRING>,
  auction ROW<id BIGINT, item STRING, description STRING, opening BIGINT, reserve BIGINT,
              ts TIMESTAMP(3), expires TIMESTAMP(3), seller BIGINT, category BIGINT, extra STRING>,
  bid ROW<auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING,
          ts TIMESTAMP(3), extra STRING>,
  ts AS COALESCE(bid.ts, auction.ts, person.ts),
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = $events);
CREATE VIEW people (id, name, email, card, city, state, ts, extra) AS
SELECT person.id, person.name, person.email, person.card, person.city, person.state, ts, person.extra
FROM events WHERE kind = 0;
CREATE VIEW auctions (id, item, description, opening, reserve, ts, expires, seller, category, extra) AS
SELECT auction.id, auction.item, auction.description, auction.opening, auction.reserve, ts,
       auction.expires, auction.seller, auction.category, auction.extra
FROM events WHERE kind = 1;
CREATE VIEW bids (auction, bidder, price, channel, url, ts, extra) AS
SELECT bid.auction, bid.bidder, bid.price, bid.channel, bid.url, ts, bid.extra
FROM events WHERE kind = 2;
CREATE TABLE labels (code BIGINT, label STRING)
WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = $labels);
