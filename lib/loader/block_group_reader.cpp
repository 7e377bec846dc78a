#include "loader/block_group_reader.hpp"

#include <algorithm>

#include "base/machine.hpp"

namespace dlcache {
namespace {

/// Blocks in progress at once. More would have a spinning disk seek between them.
constexpr int kReaders = 8;

}  // namespace

BlockGroupJob::BlockGroupJob(std::shared_ptr<const ResolvedConfig> resolved, Number number,
                             BlockGroups retired, Counter bytes_read)
    : resolved_(std::move(resolved)),
      epoch_(resolved_->epoch(number.first)),
      places_(epoch_.blocks()->group(number.second)),
      retired_(std::move(retired)),
      bytes_read_(std::move(bytes_read)),
      blocks_(static_cast<std::size_t>(divide_up(places_.size(), epoch_.blocks()->block()))),
      blocks_left_(blocks_.size()) {}

std::size_t BlockGroupJob::reads() const { return std::min<std::size_t>(blocks_.size(), kReaders); }

void BlockGroupJob::read(std::size_t number) {
  if (number == 0) {
    retired_.clear();
  }
  read_blocks();
}

void BlockGroupJob::read_block(std::size_t number) {
  const BlockOrder& order = *epoch_.blocks();
  const std::int64_t first = places_.start + (static_cast<std::int64_t>(number) * order.block());
  Reads& reads = blocks_[number];
  for (std::int64_t at = first; at < std::min(first + order.block(), places_.stop); ++at) {
    try {
      resolved_->pipeline.request_all_reads(order.at(at), reads);
    } catch (const Error&) {
      continue;  // Its own batch reports it.
    }
  }
  reads.run_all({});
  *bytes_read_ += reads.bytes();
  reads.rethrow();
}

void BlockGroupJob::read_blocks() {
  for (std::size_t number = next_block_++; number < blocks_.size(); number = next_block_++) {
    try {
      if (abandoned_) {
        failed_ = true;
      } else {
        read_block(number);
      }
    } catch (const std::exception&) {
      failed_ = true;
    }
    if (--blocks_left_ == 0) {
      blocks_left_.notify_all();
    }
  }
}

void BlockGroupJob::finish() {
  read_blocks();
  for (std::size_t left = blocks_left_; left > 0; left = blocks_left_) {
    blocks_left_.wait(left);
  }
  const BlockOrder& order = *epoch_.blocks();
  for (std::int64_t first = places_.start; const Reads& reads : blocks_) {
    try {
      reads.rethrow();
    } catch (const Error& error) {
      fail("{}, or another sample in its block: {}", resolved_->impl->describe(order.at(first)),
           error.what());
    }
    first += order.block();
  }
  if (failed_) {
    fail("a group of blocks for {} was not read, because {}", resolved_->order->name(),
         abandoned_ ? "it was no longer needed" : "memory ran out");
  }
}

bool BlockGroupReader::suits(const ResolvedConfig& resolved) {
  const DatasetImpl& impl = *resolved.impl;
  const Epoch epoch = resolved.epoch(0);
  if (epoch.blocks() == nullptr || impl.options.cache == CacheMode::ram ||
      (impl.mapping && impl.mapping->possible_locations(0).empty())) {
    return false;
  }
  const OrderOptions& options = resolved.order->options();
  const std::int64_t group = epoch.blocks()->group(0).size();
  if (group < options.batch_size * options.world_size) {
    return false;  // A batch's own reads take in whole blocks.
  }
  const std::uint64_t held = impl.options.ram_budget.value_or(0);
  const double share = std::min(2 * static_cast<double>(group) * impl.bytes_per_sample() /
                                    static_cast<double>(impl.stored_bytes),
                                1.0);
  const auto needed =
      static_cast<std::uint64_t>(share * static_cast<double>(impl.stored_bytes - held));
  if (const std::uint64_t available = available_memory(); held + needed > available) {
    fail(
        "{} keeps two groups of {} in memory, which need about {}, but only {} is available in "
        "addition to ram_budget. Lower the sampler's `block` or `mix`",
        resolved.order->name(), counted(group, "sample"), human_bytes(needed),
        human_bytes(available - std::min(held, available)));
  }
  return true;
}

BlockGroupReader::BlockGroupReader(std::shared_ptr<const ResolvedConfig> resolved)
    : resolved_(std::move(resolved)), any_epoch_(resolved_->epoch(0)), queue_(1, kReaders) {}

BlockGroupReader::~BlockGroupReader() {
  for (const auto& [number, job] : jobs_) {
    job->abandon();
  }
}

std::int64_t BlockGroupReader::group_of(std::int64_t position) const {
  return any_epoch_.blocks()->group_of(position % resolved_->order->positions());
}

Slice BlockGroupReader::groups_of(Slice positions) const {
  if (positions.stop > resolved_->order->positions()) {
    return {};  // Padding is from a group that is long gone.
  }
  return {group_of(positions.start), group_of(positions.stop - 1) + 1};
}

BlockGroupJob::Number BlockGroupReader::after(BlockGroupJob::Number number) const {
  return number.second + 1 < any_epoch_.blocks()->groups()
             ? BlockGroupJob::Number(number.first, number.second + 1)
             : BlockGroupJob::Number(number.first + 1, 0);
}

const std::shared_ptr<BlockGroupJob>& BlockGroupReader::start(BlockGroupJob::Number number) {
  auto& job = jobs_[number];
  if (!job) {
    job = std::make_shared<BlockGroupJob>(resolved_, number, std::exchange(retired_, {}),
                                          bytes_read_);
    queue_.push(job);
  }
  return job;
}

void BlockGroupReader::advance_to(std::span<const BatchRequest> expected) {
  const BlockGroupJob::Number present(expected[0].epoch, group_of(expected[0].positions.start));
  const auto wanted = [&](BlockGroupJob::Number number) {
    return number == present || number == after(present) ||
           std::ranges::any_of(expected, [&](const BatchRequest& batch) {
             const Slice groups = groups_of(batch.positions);
             return batch.epoch == number.first && groups.start <= number.second &&
                    number.second < groups.stop;
           });
  };
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    const auto& [number, job] = *entry;
    if (wanted(number)) {
      ++entry;
    } else {
      job->abandon();
      queue_.cancel(*job);
      retired_.push_back(job);
      entry = jobs_.erase(entry);
    }
  }
  start(present);
  start(after(present));
  retired_.clear();
}

BlockGroups BlockGroupReader::covering(const BatchRequest& batch) {
  const Slice numbers = groups_of(batch.positions);
  BlockGroups groups;
  for (std::int64_t at = numbers.start; at < numbers.stop; ++at) {
    groups.push_back(start({batch.epoch, at}));
  }
  return groups;
}

}  // namespace dlcache
