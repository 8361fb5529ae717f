-- Removes repost_id from a message's reposts, and decrements its repost count.
--@keys order_key message_key cache_key
--@args repost_id
--@returns 1 if removed, else 0
--@include increment_counter
if redis.call('ZREM', order_key, repost_id) == 0 then return 0 end
increment_counter(message_key, cache_key, find_message(message_key, cache_key), 'reposts', '-1')
return 1
