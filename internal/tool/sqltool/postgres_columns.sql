SELECT
  t.oid::regclass::text AS "table",
  quote_ident(c.attname) AS "column",
  coalesce(
    (SELECT string_agg(quote_literal(enumlabel), '|' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = c.atttypid),
    format_type(c.atttypid, c.atttypmod)) AS "type",
  (t.relkind IN ('v', 'f'))::int AS "view",
  (SELECT count(*) FROM pg_constraint WHERE conrelid = t.oid AND contype = 'p' AND c.attnum = ANY (conkey)) AS "key",
  (SELECT min(confrelid::regclass::text) FROM pg_constraint WHERE conrelid = t.oid AND contype = 'f' AND c.attnum = ANY (conkey)) AS "references"
FROM pg_class t
JOIN pg_namespace s ON s.oid = t.relnamespace
JOIN pg_attribute c ON c.attrelid = t.oid AND c.attnum > 0 AND NOT c.attisdropped
WHERE t.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT t.relispartition
  AND s.nspname !~ '^pg_' AND s.nspname <> 'information_schema'
  AND has_schema_privilege(s.oid, 'USAGE') AND has_column_privilege(t.oid, c.attnum, 'SELECT')
ORDER BY 1, c.attnum
