-- Adds target_id to those whom a user follows, and invalidates the target in the user's inbox.
--@keys order_key set_key inbox_key
--@args target_id invalidation max_inbox_length
--@returns 1 if added; "unchanged" if already followed
--@include ordered_set invalidate_inbox
if not add_to_ordered_set(order_key, set_key, target_id, '-1') then return 'unchanged' end
invalidate_inbox(inbox_key, invalidation, max_inbox_length)
return 1
