-- The prompts that have run, or may have, in the form of sums. One that still runs counts once it has figures.
CREATE VIEW prompt_usage AS
SELECT id, sandbox, agent, keeper, 1 AS prompts, input_tokens IS NULL AS without_tokens, cost_usd IS NULL AS without_cost,
    input_tokens, output_tokens, cost_usd
FROM prompts
WHERE input_tokens IS NOT NULL OR (state = 'over' AND (turn != 0 OR (turn_id = 0 AND keeper != '')));

-- The sums of each program's pruned prompts, which keep a total from shrinking.
CREATE TABLE pruned_usage (
    sandbox        TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    agent          TEXT NOT NULL,
    keeper         TEXT NOT NULL,
    prompts        INTEGER NOT NULL,
    without_tokens INTEGER NOT NULL,
    without_cost   INTEGER NOT NULL,
    input_tokens   INTEGER,
    output_tokens  INTEGER,
    cost_usd       REAL,
    PRIMARY KEY (sandbox, agent, keeper)
) STRICT;

CREATE TRIGGER keep_usage BEFORE DELETE ON prompts WHEN EXISTS (SELECT 1 FROM sandboxes WHERE name = old.sandbox)
BEGIN
    INSERT INTO pruned_usage
    SELECT sandbox, agent, keeper, prompts, without_tokens, without_cost, input_tokens, output_tokens, cost_usd
    FROM prompt_usage WHERE id = old.id
    ON CONFLICT DO UPDATE SET
        prompts = prompts + 1,
        without_tokens = without_tokens + excluded.without_tokens,
        without_cost = without_cost + excluded.without_cost,
        input_tokens = coalesce(input_tokens + excluded.input_tokens, input_tokens, excluded.input_tokens),
        output_tokens = coalesce(output_tokens + excluded.output_tokens, output_tokens, excluded.output_tokens),
        cost_usd = coalesce(cost_usd + excluded.cost_usd, cost_usd, excluded.cost_usd);
END;

CREATE VIEW usage AS
SELECT * FROM pruned_usage UNION ALL
SELECT sandbox, agent, keeper, prompts, without_tokens, without_cost, input_tokens, output_tokens, cost_usd FROM prompt_usage;
