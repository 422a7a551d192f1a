-- Three or more failed logins and then a success, all within two minutes: a guessed password?
--
--   cep query -f examples/failed_logins/bursts.sql --from logins=examples/failed_logins/logins.csv
--
-- The rows of logins.csv are simulated.
SELECT account, first_failure, failures, addresses, success
FROM logins MATCH_RECOGNIZE (
  PARTITION BY account
  ORDER BY ts
  MEASURES FIRST(Failed.ts) AS first_failure,
           count(Failed.*) AS failures,
           count(DISTINCT Failed.address) AS addresses,
           Ok.ts AS success
  PATTERN (Failed{3,} Ok) WITHIN INTERVAL '2' MINUTE
  DEFINE Failed AS outcome = 'failed',
         Ok AS outcome = 'ok')
