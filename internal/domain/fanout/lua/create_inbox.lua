-- Creates an inbox with only a version token, unless it exists, its user has been deleted or Redis
-- rejects writes.
--@keys inbox_key tombstone_key
--@args version_token ttl_seconds
--@returns {length, version token} of the inbox; {0, nil} if there is none
if redis.call('EXISTS', inbox_key, tombstone_key) == 0 and redis.pcall('RPUSH', inbox_key, version_token) == 1 then
	redis.call('EXPIRE', inbox_key, ttl_seconds)
end
return {redis.call('LLEN', inbox_key), redis.call('LINDEX', inbox_key, '0')}
