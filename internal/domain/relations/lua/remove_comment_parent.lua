-- Removes message_id from the messages that list a comment, unless it is the only one.
--@keys comment_key
--@args message_id
--@returns 1 if removed, else 0
local origin_id, pushed_ids = unpack(redis.call('HMGET', comment_key, 'origin', 'pushed'))
if not origin_id then return 0 end
origin_id = origin_id == message_id and '0' or origin_id
pushed_ids = string.gsub(pushed_ids or ' ', ' ' .. message_id .. ' ', ' ')
if origin_id == '0' and pushed_ids == ' ' then return 0 end
redis.call('HSET', comment_key, 'origin', origin_id, 'pushed', pushed_ids)
return 1
