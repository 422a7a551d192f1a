-- A one-two: a pass to a team-mate, who plays it straight back.
SELECT 'one_two' AS query, * FROM hit MATCH_RECOGNIZE (
  ORDER BY ts
  MEASURES Sent.ts AS ts, Sent.player_id AS player_id, Wall.player_id AS wall_id,
           Back.ts AS back_ts
  AFTER MATCH SKIP TO NEXT ROW
  PATTERN (Sent Wall Back) WITHIN INTERVAL '5' SECOND
  DEFINE Wall AS player_id <> Sent.player_id AND player_id % 2 = Sent.player_id % 2,
         Back AS player_id = Sent.player_id)
