SELECT if(item = '', 'none', item) AS item, requests
FROM (SELECT regexp_extract(path, '/items/([0-9]+)', 1) AS item, count(*) AS requests
      FROM requests GROUP BY 1)
