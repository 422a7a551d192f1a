-- The orders that no trade followed within a second. Each comes out as soon as its second is over.
--
--   cep query -f examples/orders/unfilled.sql
CREATE TABLE orders WITH ('path' = 'orders.csv');
CREATE TABLE trades WITH ('path' = 'trades.csv');

SELECT o.orderId, o.ticker
FROM orders o ANTI JOIN trades t
  ON o.orderId = t.orderId AND t.ts BETWEEN o.ts AND o.ts + INTERVAL '1' SECOND
