-- A name is quoted unless it is surely a plain word. The list holds the keywords that are common as names.
WITH reserved(word) AS (
  VALUES ('order'), ('group'), ('index'), ('from'), ('to'), ('table'), ('values'), ('default'), ('check'), ('limit'), ('when'), ('where'),
    ('transaction'), ('references'), ('set'), ('case'), ('commit'), ('update'), ('delete'), ('select'), ('unique'), ('primary'), ('in'), ('on')
)
SELECT
  iif(t.name GLOB '*[^A-Za-z0-9_]*' OR t.name GLOB '[0-9]*' OR lower(t.name) IN reserved, printf('"%w"', t.name), t.name) AS "table",
  iif(c.name GLOB '*[^A-Za-z0-9_]*' OR c.name GLOB '[0-9]*' OR lower(c.name) IN reserved, printf('"%w"', c.name), c.name) AS "column",
  lower(c.type) AS "type",
  t.type = 'view' AS "view",
  c.pk AS "key",
  (SELECT f."table" FROM pragma_foreign_key_list(t.name) f WHERE f."from" = c.name) AS "references"
FROM pragma_table_list t, pragma_table_xinfo(t.name) c
-- A view that no longer compiles has no columns, and asking for them would fail the whole query.
WHERE t.schema = 'main' AND t.type <> 'shadow' AND t.ncol > 0 AND t.name NOT GLOB 'sqlite_*' AND c.hidden <> 1
ORDER BY t.name, c.cid
