-- Adds origin_id to the messages that a user has reposted, if their plain reposts include one of it.
--@keys order_key origins_key
--@args origin_id
--@returns 1 if added, else 0
if redis.call('ZCOUNT', order_key, origin_id, origin_id) == 0 then return 0 end
return redis.call('SADD', origins_key, origin_id)
