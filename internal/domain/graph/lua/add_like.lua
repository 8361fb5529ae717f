-- Adds user_id to a message's likes and increments its like count. mode says what the message may be:
-- "any" ID, an "existing" message, or an existing "original" that is not a repost.
--@keys order_key set_key message_key cache_key
--@args user_id mode
--@returns 1 if added; "unchanged" if already liked; "missing" or "repost" if mode excludes the message
--@include ordered_set increment_counter
local origin_id = redis.call('HGET', message_key, 'origin')
if not origin_id and mode ~= 'any' then return 'missing' end
if origin_id ~= '0' and mode == 'original' then return 'repost' end
if not add_to_ordered_set(order_key, set_key, user_id, '-1') then return 'unchanged' end
increment_counter(message_key, cache_key, origin_id and get_cache_state(cache_key), 'likes', '1')
return 1
