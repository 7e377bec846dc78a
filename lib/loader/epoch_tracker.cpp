#include "loader/epoch_tracker.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"

namespace dlcache {
namespace {

/// A program that looks this often at the same shuffled batch, and takes no other, trains on it.
constexpr std::int64_t kMaxIdenticalStarts = 100;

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

std::optional<IteratorId> EpochTracker::enclosing() const {
  for (const auto& [id, cursor] : cursors_) {
    // An iterator that two whole passes go by is one that the program merely still holds.
    if (cursor.counted && !cursor.nested && !cursor.abandoned && !cursor.overtaken_ &&
        cursor.started_ > named_ && cursor.remaining() > 0) {
      return id;
    }
  }
  return std::nullopt;
}

bool EpochTracker::began_at_next(const Cursor& cursor) const {
  return !cursor.counted && !cursor.nested && cursor.started_ > named_ &&
         cursor.place.epoch == next_.epoch;
}

Bookmark EpochTracker::starting_place(IteratorId id) const {
  if (const auto outer_id = enclosing()) {
    const Cursor& outer = cursors_.at(*outer_id);
    Bookmark place = Bookmark::at(outer.place.epoch);
    place.repeat = -1 - (is_alone(*outer.order) ? outer.nested_starts_ : outer.place.step.batch);
    return place;
  }
  Bookmark place = next_;
  place.ended_epoch.reset();
  // Iterators that were opened together, as by zip(loader, loader), each get their own order.
  for (const auto& [other_id, other] : cursors_) {
    if (other.started_ > id && began_at_next(other)) {
      place.repeat = std::max(place.repeat, other.place.repeat + 1);
    }
  }
  return place;
}

void EpochTracker::check_start(const Bookmark& place, const Order& order) {
  if (place.step.batch > 0 && (place.epoch_size != order.positions() ||
                               (place.checksum && place.checksum != order.checksum()))) {
    refused_ = true;
    reject(
        "the state cannot be resumed exactly: it was saved after {} batches of epoch {}, and the "
        "sampler now gives other indices. Restore the sampler's seed and epoch first, or use "
        "shuffle=True or one of dlcache.samplers, which always resume. To start that epoch afresh "
        "instead, call set_epoch({}) now",
        place.step.batch, place.epoch, place.epoch);
  }
  if (identical_starts_ >= kMaxIdenticalStarts && order.is_random() && place.repeat >= 0) {
    reject(
        "{} iterators in a row were dropped after one batch. {}, each of them gives the same "
        "batch. Keep one iterator and call next() on it, or call set_epoch() before each",
        identical_starts_, is_alone(order) ? "After load_state_dict()" : "On several ranks");
  }
}

void EpochTracker::start(IteratorId id, std::shared_ptr<const Order> order) {
  const Bookmark place = starting_place(id);
  check_start(place, *order);
  const auto outer = enclosing();
  if (outer) {
    ++cursors_.at(*outer).nested_starts_;
  } else if (is_alone(*order) && !resuming_) {
    next_.repeat = place.repeat + 1;
  } else {
    ++identical_starts_;
  }
  Cursor& cursor = cursors_.at(id);
  cursor.place = place;
  cursor.nested = outer.has_value();
  cursor.order = std::move(order);
  cursor.started_ = cursor.used_ = ++clock_;
}

void EpochTracker::count(IteratorId id) {
  Cursor& cursor = cursors_.at(id);
  if (cursor.counted) {
    return;
  }
  if (began_at_next(cursor)) {
    move_to(Bookmark::at(next_.next_epoch));
  }
  cursor.counted = true;
  for (auto& [other_id, other] : cursors_) {
    if (other.order && other.used_ < cursor.started_) {
      (cursor.nested ? other.overtaken_ : other.abandoned) = true;
    }
  }
}

void EpochTracker::advance(IteratorId id) {
  Cursor& cursor = cursors_.at(id);
  if (++cursor.taken > 1) {
    count(id);
  }
  cursor.place.step = cursor.order->step(cursor.place.step.batch + 1);
  cursor.used_ = ++clock_;
  cursor.abandoned = cursor.overtaken_ = false;
  if (cursor.remaining() == 0) {
    cursor.following_ = after(cursor);
  }
}

void EpochTracker::finish(IteratorId id) {
  count(id);
  const Cursor cursor = std::move(cursors_.extract(id).mapped());
  // Only now is it known that a look or a pass since the last batch was inside this one's loop.
  if (cursor.taken > 0 && !cursor.nested && cursor.started_ > named_ &&
      next_.epoch <= cursor.following_.next_epoch &&
      std::ranges::none_of(cursors_, [&](const auto& entry) {
        return entry.second.counted && !entry.second.abandoned;
      })) {
    move_to(cursor.following_);
  }
}

void EpochTracker::drop(IteratorId id) {
  if (const Cursor* cursor = find(id);
      cursor != nullptr && cursor->counted && !cursor->nested && current() == id) {
    broken_off_ = place_of(*cursor);
  }
  cursors_.erase(id);
}

std::optional<IteratorId> EpochTracker::current() const {
  std::optional<IteratorId> best;
  const Cursor* older = nullptr;
  for (const auto& [id, cursor] : cursors_) {
    if (!cursor.order || cursor.abandoned || (cursor.nested && cursor.remaining() == 0)) {
      continue;
    }
    // One that counts comes first. Of two alike, the older does, unless it has been idle since.
    if (older == nullptr ||
        (cursor.counted == older->counted ? older->used_ < id : cursor.counted)) {
      best = id;
      older = &cursor;
    }
  }
  return best;
}

Bookmark EpochTracker::after(const Cursor& cursor) const {
  return began_at_next(cursor) ? Bookmark::at(next_.next_epoch) : next_;
}

Bookmark EpochTracker::place_of(const Cursor& cursor) const {
  Bookmark place = after(cursor);
  if (cursor.place.step.batch >= cursor.order->steps()) {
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

Bookmark EpochTracker::place() const {
  const auto id = current();
  return id ? place_of(cursors_.at(*id)) : broken_off_.value_or(next_);
}

void EpochTracker::move_to(Bookmark place) {
  next_ = std::move(place);
  broken_off_.reset();
  resuming_ = refused_ = false;
  identical_starts_ = 0;
}

void EpochTracker::set_epoch(std::int64_t epoch, const Order& order) {
  named_ = ++clock_;
  if (epoch == next_.epoch && next_.step.batch > 0 && !refused_) {
    return;
  }
  Bookmark place = Bookmark::at(epoch);
  if (epoch == next_.ended_epoch && epoch != next_.epoch) {
    // The program saved its own epoch number inside the loop. Nothing is left of that epoch.
    place.step = order.step(order.steps());
    place.epoch_size = order.positions();
  }
  move_to(std::move(place));
}

void EpochTracker::resume(Bookmark place) {
  std::erase_if(cursors_, [](const auto& entry) { return entry.second.order != nullptr; });
  move_to(std::move(place));
  named_ = ++clock_;
  // A run that was saved between two looks goes on looking at other batches.
  resuming_ = next_.step.batch > 0 || next_.repeat == 0;
}

}  // namespace dlcache
