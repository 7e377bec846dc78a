#include "loader/epoch_tracker.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"

namespace dlcache {
namespace {

/// A program that looks this often at the same shuffled batch, and takes no other, trains on it.
constexpr std::int64_t kMaxIdenticalStarts = 100;

/// An iterator that has given this many batches in a row is the one that the program is looping
/// over.
constexpr std::int64_t kInUse = 2;

/// On several ranks, nothing that one of them does alone may change which samples it gets later.
bool is_alone(const Order& order) { return order.options().world_size == 1; }

}  // namespace

IteratorId EpochTracker::open() {
  cursors_[++clock_];
  return clock_;
}

const EpochTracker::Cursor* EpochTracker::find(IteratorId id) const {
  const auto found = cursors_.find(id);
  return found == cursors_.end() ? nullptr : &found->second;
}

bool EpochTracker::began_at_next(const Cursor& cursor) const {
  return !cursor.counted && cursor.started_ > named_ && cursor.place.epoch == next_.epoch;
}

void EpochTracker::check_start(const Checkpoint& place, const Order& order) {
  if (place.step.batch > 0 && (place.epoch_size != order.positions() ||
                               (place.checksum && place.checksum != order.checksum()))) {
    refused_ = true;
    reject(
        "the state cannot be resumed exactly: it was saved after {} of epoch {}, and the sampler "
        "now yields different indices. Restore the sampler's seed and epoch first, or use "
        "shuffle=True or one of dlcache.samplers, which can always resume. To restart that epoch "
        "from its beginning instead, call set_epoch({}) now",
        counted(place.step.batch, "batch", "batches"), place.epoch, place.epoch);
  }
  if (identical_starts_ >= kMaxIdenticalStarts && order.is_random()) {
    reject(
        "{} iterators in a row were discarded after one batch. {}, every such iterator yields the "
        "same batch. Keep one iterator and call next() on it, or call set_epoch() before creating "
        "each one",
        identical_starts_, is_alone(order) ? "After load_state_dict()" : "With several ranks");
  }
}

void EpochTracker::start(IteratorId id, std::shared_ptr<const Order> order) {
  Checkpoint place = next_;
  check_start(place, *order);
  place.step = place.empty ? order->step(order->steps()) : place.step;
  for (const auto& [other_id, other] : cursors_) {
    if (other.started_ > id && began_at_next(other)) {  // As in zip(loader, loader).
      place.repeat = std::max(place.repeat, other.place.repeat + 1);
    }
  }
  const Cursor* outer = find(main_);
  const bool inside = outer != nullptr && outer->started_ > named_ && outer->remaining() > 0;
  if (!is_alone(*order) || resuming_) {
    identical_starts_ += inside ? 0 : 1;
  } else if (inside) {
    place.repeat = -++starts_inside_loops_;  // A look here leaves the next epoch's order alone.
  } else {
    next_.repeat = place.repeat + 1;
  }
  Cursor& cursor = cursors_.at(id);
  cursor.place = std::move(place);
  cursor.order = std::move(order);
  cursor.started_ = cursor.used_ = ++clock_;
  cursor.outer_ = inside && outer->streak_ >= kInUse ? main_ : 0;
}

void EpochTracker::require_distinct(IteratorId id) const {
  const Cursor& cursor = cursors_.at(id);
  const Cursor* other = find(main_);
  if (cursor.taken == 1 && other != nullptr && other != &cursor && other->taken == 2 &&
      other->place.epoch == cursor.place.epoch && other->place.repeat == cursor.place.repeat &&
      std::min(other->started_, cursor.started_) > named_ && other->started_ < cursor.started_ &&
      cursor.order->is_random()) {
    reject(
        "two iterators of this loader would yield the same batches. When the second one started, "
        "the first had yielded only one batch, so the loader treated it as a peek. Call iter() for "
        "both before taking a batch, as zip() does, or create two loaders with different seeds");
  }
}

void EpochTracker::count(IteratorId id) {
  Cursor& cursor = cursors_.at(id);
  if (cursor.counted) {
    return;
  }
  if (began_at_next(cursor)) {
    move_to(Checkpoint::at(next_.next_epoch));
    if (const Cursor* main = find(main_); main == nullptr || main->used_ < cursor.started_) {
      main_ = id;
    }
  }
  cursor.counted = true;
  for (auto& [other_id, other] : cursors_) {
    other.idle = other.idle || (other.order && other.used_ < cursor.started_);
  }
}

void EpochTracker::advance(IteratorId id) {
  Cursor& cursor = cursors_.at(id);
  if (++cursor.taken > 1) {
    count(id);
  }
  cursor.place.step = cursor.order->step(cursor.place.step.batch + 1);
  cursor.used_ = ++clock_;
  cursor.idle = false;
  ++cursor.streak_;
  if (!cursor.counted) {
    return;
  }
  for (auto& [other_id, other] : cursors_) {
    other.streak_ = other_id == id ? other.streak_ : 0;
  }
  // It is the training loop's if the program has returned to it, or is using it and no later one.
  const Cursor* main = find(main_);
  const bool is_latest =
      main != nullptr ? main->place.epoch == cursor.place.epoch : !in_first_step();
  if ((main != nullptr && main->outer_ == id) || (is_latest && cursor.streak_ >= kInUse)) {
    main_ = id;
  }
}

void EpochTracker::remove(IteratorId id) {
  if (const auto removed = cursors_.extract(id); removed && id == main_) {
    main_ = removed.mapped().outer_;
  }
}

void EpochTracker::finish(IteratorId id) {
  count(id);
  // Only now is it known that any looks since the last batch were inside this one's loop.
  if (id == main_ && cursors_.at(id).started_ > named_ && !in_first_step()) {
    next_.repeat = 0;
  }
  for (auto& [other_id, other] : cursors_) {
    other.idle = other.idle || (id == main_ && began_at_next(other));  // It began inside that loop.
  }
  remove(id);
}

void EpochTracker::drop(IteratorId id) {
  if (const Cursor* cursor = find(id);
      cursor != nullptr && id == main_ && find(cursor->outer_) == nullptr) {
    broken_off_ = place_of(*cursor);
  }
  remove(id);
}

std::optional<IteratorId> EpochTracker::in_first_step() const {
  std::optional<IteratorId> found;
  for (const auto& [id, cursor] : cursors_) {
    found = began_at_next(cursor) && !cursor.idle ? id : found;
  }
  return found;
}

std::optional<IteratorId> EpochTracker::current() const {
  const Cursor* main = find(main_);
  if (main == nullptr) {
    return in_first_step();
  }
  return main->started_ < named_ ? in_first_step().value_or(main_) : main_;
}

Checkpoint EpochTracker::after(const Cursor& cursor) const {
  return began_at_next(cursor) ? Checkpoint::at(next_.next_epoch) : next_;
}

Checkpoint EpochTracker::place_of(const Cursor& cursor) const {
  Checkpoint place = after(cursor);
  if (cursor.place.step.batch >= cursor.order->steps()) {
    place.repeat = 0;
    place.ended_epoch = cursor.place.epoch;
    return place;
  }
  return {.epoch = cursor.place.epoch,
          .next_epoch = place.epoch,
          .repeat = cursor.place.repeat,
          .step = cursor.place.step,
          .epoch_size = cursor.order->positions(),
          .checksum = cursor.order->checksum()};
}

Checkpoint EpochTracker::place() const {
  if (const auto id = current()) {
    return place_of(cursors_.at(*id));
  }
  if (next_.empty) {
    Checkpoint following = Checkpoint::at(next_.next_epoch);
    following.ended_epoch = next_.epoch;
    return following;
  }
  return broken_off_.value_or(next_);
}

void EpochTracker::move_to(Checkpoint place) {
  next_ = std::move(place);
  broken_off_.reset();
  resuming_ = refused_ = false;
  identical_starts_ = 0;
}

void EpochTracker::set_epoch(std::int64_t epoch) {
  named_ = ++clock_;
  if (epoch == next_.epoch && (next_.step.batch > 0 || next_.empty) && !refused_) {
    return;
  }
  Checkpoint place = Checkpoint::at(epoch);
  // The program may have saved its own epoch number in that epoch's last step.
  place.empty = epoch == next_.ended_epoch && epoch != next_.epoch;
  move_to(std::move(place));
}

void EpochTracker::resume(Checkpoint place) {
  std::erase_if(cursors_, [](const auto& entry) { return entry.second.order != nullptr; });
  move_to(std::move(place));
  named_ = ++clock_;
  // A run that was saved between two looks goes on looking at other batches.
  resuming_ = next_.step.batch > 0 || next_.repeat == 0;
}

}  // namespace dlcache
