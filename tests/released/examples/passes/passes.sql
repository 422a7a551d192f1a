-- A completed pass: the next hit is a team-mate's. One team has the odd ids, the other the even.
-- A pass starts where the one before it ended, so matches overlap.
SELECT 'pass' AS query, * FROM hit MATCH_RECOGNIZE (
  ORDER BY ts
  MEASURES Sent.ts AS ts, Sent.player_id AS player_id,
           Received.ts AS received_ts, Received.player_id AS receiver_id,
           round(hypot(Received.x - Sent.x, Received.y - Sent.y) / 1000, 1) AS metres
  AFTER MATCH SKIP TO NEXT ROW
  PATTERN (Sent Received) WITHIN INTERVAL '5' SECOND
  DEFINE Received AS player_id <> Sent.player_id AND player_id % 2 = Sent.player_id % 2)
