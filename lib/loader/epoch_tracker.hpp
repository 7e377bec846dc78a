// Where a loader is in its run, and where each of its iterators is. It makes no batches. One thread
// uses it at a time.
//
// Iterators are independent. These rules decide which epoch each one runs:
//
// - An iterator starts at the next epoch when it is first asked for a batch.
// - It uses that epoch up once it is asked for a second. One that is dropped before that was a
// look.
// - Iterators that start at the same epoch get different orders. On several ranks that holds only
//   for those that were opened together, since one rank may take a look alone.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "sampling/order.hpp"

namespace dlcache {

/// A place in a run.
struct Checkpoint {
  std::int64_t epoch = 0;
  /// The epoch that follows it.
  std::int64_t next_epoch = 1;
  /// Tells the passes over one epoch apart. The first is 0. Those that start inside the loop of
  /// an earlier epoch are negative.
  std::int64_t repeat = 0;
  EpochOffset step = {};
  /// Inside an epoch: the order's size and checksum, which must be the same to go on from here.
  std::int64_t epoch_size = 0;
  std::optional<std::string> checksum = std::nullopt;
  /// At an epoch's start: the epoch before, if the program had not yet left that one's loop.
  std::optional<std::int64_t> ended_epoch = std::nullopt;
  /// Whether nothing is left of the epoch, however many batches its sampler gives.
  bool empty = false;

  static Checkpoint at(std::int64_t epoch) { return {epoch, epoch + 1}; }
};

using IteratorId = std::uint64_t;

class EpochTracker {
 public:
  struct Cursor {
    /// Null until the iterator has started.
    std::shared_ptr<const Order> order;
    Checkpoint place;
    std::int64_t taken = 0;
    /// Whether it was asked for a second batch.
    bool counted = false;
    /// Whether an epoch has begun or ended since its last batch. It is kept, but not in use.
    bool idle = false;

    [[nodiscard]] std::int64_t remaining() const { return order->batches_from(place.step); }

   private:
    friend class EpochTracker;

    /// Readings of the clock. An iterator's id is the reading at which it was opened.
    std::uint64_t started_ = 0, used_ = 0;
    /// The batches that it has given since any other that counts gave one.
    std::int64_t streak_ = 0;
    /// The iterator in whose loop it started, or 0.
    IteratorId outer_ = 0;
  };

  IteratorId open();

  /// Null once the iterator has shown its end, or was dropped.
  [[nodiscard]] const Cursor* find(IteratorId id) const;

  /// Throws std::invalid_argument if the place is inside an epoch that had another order.
  void start(IteratorId id, std::shared_ptr<const Order> order);

  /// Throws std::invalid_argument if an iterator's second batch shows it to be a copy of another.
  void require_distinct(IteratorId id) const;

  /// These three take an iterator that has started. `count` uses up its epoch before its second
  /// batch does, and `finish` is for when it shows its end.
  void count(IteratorId id);
  void advance(IteratorId id);
  void finish(IteratorId id);

  void drop(IteratorId id);

  /// The iterator that the training loop is taken to be using, if there is one.
  [[nodiscard]] std::optional<IteratorId> current() const;

  /// Where the run goes on after the epoch of an iterator.
  [[nodiscard]] Checkpoint after(const Cursor& cursor) const;

  /// Whether an iterator will use up the next epoch if it is asked for another batch.
  [[nodiscard]] bool began_at_next(const Cursor& cursor) const;

  /// Where the next iterator starts.
  [[nodiscard]] const Checkpoint& next() const { return next_; }

  /// The place to save.
  [[nodiscard]] Checkpoint place() const;

  void set_epoch(std::int64_t epoch);

  /// Ends the iterators that have started, and has the next one go on from a saved place.
  void resume(Checkpoint place);

 private:
  /// The newest iterator that began at the next epoch, and may yet be a look.
  [[nodiscard]] std::optional<IteratorId> in_first_step() const;

  [[nodiscard]] Checkpoint place_of(const Cursor& cursor) const;
  void check_start(const Checkpoint& place, const Order& order);
  void move_to(Checkpoint place);
  void remove(IteratorId id);

  std::map<IteratorId, Cursor> cursors_;
  std::uint64_t clock_ = 0;
  Checkpoint next_;
  /// The iterator of the training loop, or 0. Another that the program keeps beside it, for
  /// previews or a second stream, does not take its place.
  IteratorId main_ = 0;
  std::int64_t starts_inside_loops_ = 0;
  /// When the program last named the epoch, or loaded a state.
  std::uint64_t named_ = 0;
  /// Where the last epoch was when the program broke out of its loop.
  std::optional<Checkpoint> broken_off_;
  /// Whether `next_` is from a saved state, which a look must not change.
  bool resuming_ = false;
  /// Whether going on from `next_` was refused.
  bool refused_ = false;
  /// The iterators that have started from `next_` with the same batch.
  std::int64_t identical_starts_ = 0;
};

}  // namespace dlcache
