-- Records whether a listed comment exists, and updates the message's comment count.
--@keys order_key message_key cache_key
--@args comment_id exists
--@returns 1 if that changed, else 0
--@include comment_order
if not set_comment_exists(order_key, comment_id, exists == '1') then return 0 end
set_comment_count(message_key, cache_key, find_message(message_key, cache_key), redis.call('ZCOUNT', order_key, '0', '+inf'))
return 1
