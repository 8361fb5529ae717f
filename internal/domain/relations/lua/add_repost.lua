-- Adds repost_id to the reposts of a message that exists, and increments its repost count.
--@keys order_key message_key cache_key
--@args repost_id time
--@returns 1 if added, else 0
--@include increment_counter
local state = find_message(message_key, cache_key)
if not state or redis.call('ZADD', order_key, 'NX', time, repost_id) == 0 then return 0 end
increment_counter(message_key, cache_key, state, 'reposts', '1')
return 1
