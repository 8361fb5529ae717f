-- Fails if Redis is at maxmemory, or if a key has the wrong type. It changes nothing:
-- ZADD XX of an absent member is subject to the memory check, but adds nothing.
--@keys order_key members_key
--@args size_command
--@returns 0
redis.call(size_command, members_key)
return redis.call('ZADD', order_key, 'XX', '0', '')
