-- Stops a mutation unless a key exists.
--@keys key
--@returns 1; "missing" if the key does not exist
return redis.call('EXISTS', key) == 1 and 1 or 'missing'
