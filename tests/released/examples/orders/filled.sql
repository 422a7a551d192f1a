-- Each order with the trades that filled it within a second, in Lightning's syntax.
--
--   cep query -f examples/orders/filled.sql
--
-- The rows of both files are made up.
CREATE TABLE Orders WITH ('path' = 'orders.csv');
CREATE TABLE Trades WITH ('path' = 'trades.csv');

FROM Orders WINDOW 1 sec JOIN Trades ON Orders.orderId = Trades.orderId
SELECT Orders.orderId, Orders.ticker, Orders.amount AS ordered, Trades.amount AS traded
