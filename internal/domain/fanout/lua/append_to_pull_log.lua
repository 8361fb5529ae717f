-- Appends an entry to the pull log, in the format of codec.LogEntry, and removes the entries beyond
-- max_length and those older than ttl_millis. A score is the server's time in milliseconds, or the
-- previous score plus 1 if that is greater.
--@keys log_key
--@args payload max_length ttl_millis
--@returns 1
--@include get_server_time
local now = tonumber(string.sub(get_server_time(), 1, -4))
local last_score = tonumber(redis.call('ZREVRANGE', log_key, '0', '0', 'WITHSCORES')[2] or 0)
local score = math.max(now, last_score + 1)
redis.call('ZADD', log_key, score, score .. ' ' .. payload)
redis.call('ZREMRANGEBYRANK', log_key, '0', -1 - max_length)
redis.call('ZREMRANGEBYSCORE', log_key, '-inf', now - ttl_millis)
return redis.call('PEXPIRE', log_key, ttl_millis)
