-- Defines mark_deleted, which writes the deletion marker of a record that was created with a request
-- ID. posted is the value that the record's field of that name had, which is then its request tag.
local function mark_deleted(marker_key, posted)
	if posted and posted ~= '1' then redis.call('SET', marker_key, posted) end
end
