-- Stores a message or a comment. It omits the fields posted, metadata and topics, and the cache entry,
-- if their arguments are empty.
--@keys record_key marker_key cache_key
--@args author_id time origin_id content posted metadata topic_ids cache_header cache_ttl
--@returns 1; "exists" if the ID has a record or a marker
if redis.call('EXISTS', record_key, marker_key) > 0 then return 'exists' end
local fields = {'author', author_id, 'time', time, 'origin', origin_id, 'content', content}
for _, field in ipairs({{'posted', posted}, {'metadata', metadata}, {'topics', topic_ids}}) do
	if field[2] ~= '' then
		table.insert(fields, field[1])
		table.insert(fields, field[2])
	end
end
redis.call('HSET', record_key, unpack(fields))
if cache_header ~= '' then redis.call('SET', cache_key, cache_header .. content, 'EX', cache_ttl) end
return 1
