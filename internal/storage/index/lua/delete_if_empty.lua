-- Deletes a key that only describes a collection, if that collection is empty.
--@keys collection_key dependent_key
--@returns the number of keys deleted
if redis.call('EXISTS', collection_key) == 1 then return 0 end
return redis.call('UNLINK', dependent_key)
