-- Removes comment_id from a message's comment list and order, and updates its comment count.
--@keys order_key list_key message_key cache_key
--@args comment_id
--@returns 1 if removed, else 0
--@include comment_order
local score = redis.call('ZSCORE', order_key, comment_id)
if not score then return 0 end
local count = redis.call('ZCOUNT', order_key, '0', '+inf') - (tonumber(score) >= 0 and 1 or 0)
redis.call('ZREM', order_key, comment_id)
redis.call('LREM', list_key, '0', comment_id)
set_comment_count(message_key, cache_key, find_message(message_key, cache_key), count)
return 1
