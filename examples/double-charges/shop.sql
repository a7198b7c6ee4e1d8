CREATE TABLE charges (id TEXT PRIMARY KEY, order_id TEXT NOT NULL, amount NUMERIC NOT NULL, created TEXT NOT NULL);
CREATE TABLE refunds (id INTEGER PRIMARY KEY, charge_id TEXT NOT NULL REFERENCES charges, amount NUMERIC NOT NULL);

-- Each charge is so many days after the start of last month, in UTC.
WITH sample(id, order_id, amount, days) AS (VALUES
  ('ch_01', 'A-1', 30, -9), ('ch_02', 'A-1', 30, -9),         -- twice, but the month before
  ('ch_03', 'A-2', 19.99, 2), ('ch_04', 'A-2', 19.99, 2),     -- twice
  ('ch_05', 'A-3', 60, 4), ('ch_06', 'A-3', 15, 5),           -- two different payments
  ('ch_07', 'A-4', 120.5, 9), ('ch_08', 'A-5', 8, 9), ('ch_09', 'A-4', 120.5, 10), ('ch_10', 'A-4', 120.5, 11), -- A-4 three times
  ('ch_11', 'A-6', 42, 20), ('ch_12', 'A-6', 42, 20),         -- twice, and already refunded
  ('ch_13', 'A-7', 75, 32), ('ch_14', 'A-7', 75, 32)          -- twice, but this month
)
INSERT INTO charges
SELECT id, order_id, amount, strftime('%Y-%m-%dT%H:%M:%SZ', 'now', 'start of month', '-1 month', days || ' days') FROM sample;

INSERT INTO refunds (charge_id, amount) VALUES ('ch_12', 42);
