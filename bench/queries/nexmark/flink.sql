-- q13: Flink's files cannot be looked up by processing time, so this is a plain join
SELECT b.auction, b.bidder, b.price, b.ts, l.label
FROM bids b JOIN labels l ON l.code = MOD(b.auction, 10000)
