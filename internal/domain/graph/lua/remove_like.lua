-- Removes user_id from a message's likes and decrements its like count.
--@keys order_key set_key message_key cache_key
--@args user_id
--@returns 1 if removed, else 0
--@include ordered_set increment_counter
if not remove_from_ordered_set(order_key, set_key, user_id) then return 0 end
increment_counter(message_key, cache_key, find_message(message_key, cache_key), 'likes', '-1')
return 1
