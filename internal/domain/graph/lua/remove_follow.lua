-- Removes target_id from those whom a user follows, and invalidates the target in the user's inbox.
--@keys order_key set_key inbox_key
--@args target_id invalidation max_inbox_length
--@returns 1 if removed, else 0
--@include ordered_set invalidate_inbox
if not remove_from_ordered_set(order_key, set_key, target_id) then return 0 end
invalidate_inbox(inbox_key, invalidation, max_inbox_length)
return 1
