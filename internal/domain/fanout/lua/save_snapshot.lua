-- Replaces the elements of an inbox up to last_index with a new token and snapshot. Later
-- events stay.
--@keys inbox_key
--@args expected_token last_index snapshot new_token
--@returns the new length; 0 if the inbox no longer has expected_token, or Redis rejects writes
if redis.call('LINDEX', inbox_key, '0') ~= expected_token then return 0 end
if not redis.pcall('LSET', inbox_key, last_index, snapshot).ok then return 0 end
redis.call('LTRIM', inbox_key, last_index, '-1')
return redis.call('LPUSH', inbox_key, new_token)
