// Tracks where a loader and each of its iterators are in the run. It makes no batches. One thread
// uses it at a time. Iterators are independent, and these rules decide which epoch each one runs:
//
// - An iterator starts at the next epoch when it is first asked for a batch.
// - It uses that epoch up once it is asked for a second batch. An iterator that is dropped before
//   that, as in `next(iter(loader))`, is called a look.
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

/// A place in a run, from which an iterator can start.
struct Checkpoint {
  std::int64_t epoch = 0;
  /// This is the epoch to run after `epoch`.
  std::int64_t next_epoch = 1;
  /// This numbers the passes over one epoch, from 0. It is negative for a pass that starts inside
  /// the loop over an earlier epoch.
  std::int64_t repeat = 0;
  EpochOffset step = {};
  /// Inside an epoch, these two hold the order's size and checksum, which must match to resume.
  std::int64_t epoch_size = 0;
  std::optional<std::string> checksum = std::nullopt;
  /// At an epoch's start, this is the previous epoch if the program had not yet left its loop.
  std::optional<std::int64_t> ended_epoch = std::nullopt;
  /// Whether nothing is left of the epoch, however many batches its sampler gives.
  bool empty = false;

  static Checkpoint at(std::int64_t epoch) { return {epoch, epoch + 1}; }
};

using IteratorId = std::uint64_t;

class EpochTracker {
 public:
  /// The state of one iterator.
  struct Cursor {
    /// This is null until the iterator has started.
    std::shared_ptr<const Order> order;
    Checkpoint place;
    std::int64_t taken = 0;
    /// Whether the iterator has used up its epoch, usually by being asked for a second batch.
    bool counted = false;
    /// Whether an epoch has begun or ended since its last batch, so that it is open but not in use.
    bool idle = false;

    [[nodiscard]] std::int64_t remaining() const { return order->batches_from(place.step); }

   private:
    friend class EpochTracker;

    /// These are values of `clock_`. An iterator's id is the value at which it was opened.
    std::uint64_t started_ = 0, used_ = 0;
    /// This counts the batches that it has given since any other counted iterator gave one.
    std::int64_t streak_ = 0;
    /// This is the iterator in whose loop it started, or 0.
    IteratorId outer_ = 0;
  };

  IteratorId open();

  /// Returns null once the iterator has reported its end, or has been dropped.
  [[nodiscard]] const Cursor* find(IteratorId id) const;

  /// Throws std::invalid_argument if the place is inside an epoch that had another order.
  void start(IteratorId id, std::shared_ptr<const Order> order);

  /// Throws std::invalid_argument if an iterator's second batch shows it to be a copy of another.
  void require_distinct(IteratorId id) const;

  /// These three need an iterator that has started. `count` uses up its epoch without waiting for a
  /// second batch, `advance` moves it past a batch, and `finish` records that it reported its end.
  void count(IteratorId id);
  void advance(IteratorId id);
  void finish(IteratorId id);

  void drop(IteratorId id);

  /// Returns the iterator that the training loop is presumed to be using, if there is one.
  [[nodiscard]] std::optional<IteratorId> current() const;

  /// Returns where the run continues after this iterator's epoch.
  [[nodiscard]] Checkpoint after(const Cursor& cursor) const;

  /// Returns whether an iterator will use up the next epoch if it is asked for another batch.
  [[nodiscard]] bool began_at_next(const Cursor& cursor) const;

  /// Returns where the next iterator starts.
  [[nodiscard]] const Checkpoint& next() const { return next_; }

  /// Returns the place that `state_dict` saves.
  [[nodiscard]] Checkpoint place() const;

  void set_epoch(std::int64_t epoch);

  /// Ends the iterators that have started, and makes the next one continue from a saved place.
  void resume(Checkpoint place);

 private:
  /// Returns the newest iterator that began at the next epoch and may still turn out to be a look.
  [[nodiscard]] std::optional<IteratorId> in_first_step() const;

  [[nodiscard]] Checkpoint place_of(const Cursor& cursor) const;
  void check_start(const Checkpoint& place, const Order& order);
  void move_to(Checkpoint place);
  void remove(IteratorId id);

  std::map<IteratorId, Cursor> cursors_;
  std::uint64_t clock_ = 0;
  Checkpoint next_;
  /// This is the training loop's iterator, or 0. Another iterator that the program keeps beside it,
  /// for previews or a second stream, does not take its place.
  IteratorId main_ = 0;
  std::int64_t starts_inside_loops_ = 0;
  /// This is the value of `clock_` when the program last set the epoch or loaded a state.
  std::uint64_t named_ = 0;
  /// This is where the last epoch stood when the program broke out of its loop.
  std::optional<Checkpoint> broken_off_;
  /// Whether `next_` is from a saved state, which a look must not change.
  bool resuming_ = false;
  /// Whether starting from `next_` was refused because the order had changed.
  bool refused_ = false;
  /// This counts the iterators that have started from `next_` with the same batch.
  std::int64_t identical_starts_ = 0;
};

}  // namespace dlcache
