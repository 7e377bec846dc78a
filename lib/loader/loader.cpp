#include "dlcache/loader.hpp"

#include "loader/engine.hpp"
#include "loader/options.hpp"

namespace dlcache {
namespace {

void require_host(const Engine& engine) {
  if (!engine.resolved().format.placement.gpus().empty()) {
    reject(
        "this loader has a GPU as its device, so fetch its batches with next_staged or "
        "peek_staged");
  }
}

std::optional<StagedBatch> next_staged_of(Engine& engine, IteratorId id) {
  auto delivery = engine.next(id);
  return delivery ? std::optional(std::move(delivery->batches[0])) : std::nullopt;
}

std::optional<Batch> next_of(Engine& engine, IteratorId id) {
  require_host(engine);
  auto batch = next_staged_of(engine, id);
  return batch ? std::optional(std::move(batch->host)) : std::nullopt;
}

}  // namespace

struct Loader::State : Engine {
  using Engine::Engine;

  /// The iterator behind the loader's own `next`: that of `start_epoch`, or else the current one.
  [[nodiscard]] IteratorId in_use() const {
    return tracker().find(started) != nullptr ? started : tracker().current().value_or(started);
  }

  /// No iterator has the id 0.
  IteratorId started = 0;
};

Loader::Iterator::Iterator(Engine& engine) : engine_(&engine), id_(engine.open()) {}

Loader::Iterator::Iterator(Iterator&& other) noexcept
    : engine_(other.engine_), id_(std::exchange(other.id_, 0)) {}

Loader::Iterator& Loader::Iterator::operator=(Iterator&& other) noexcept {
  Iterator taken(std::move(other));
  std::swap(engine_, taken.engine_);
  std::swap(id_, taken.id_);
  return *this;
}

Loader::Iterator::~Iterator() {
  if (id_ != 0) {
    engine_->drop(id_);
  }
}

std::optional<Batch> Loader::Iterator::next() { return next_of(*engine_, id_); }
std::optional<StagedBatch> Loader::Iterator::next_staged() { return next_staged_of(*engine_, id_); }

Loader::Loader(const Dataset& dataset, LoaderOptions options)
    : state_(std::make_unique<State>(dataset, std::move(options))) {}

Loader::Loader(Loader&&) noexcept = default;
Loader& Loader::operator=(Loader&&) noexcept = default;
Loader::~Loader() = default;

Loader Loader::from_config(std::string_view config, const std::optional<Dataset>& dataset) {
  const Json json = parse_json(config, "the configuration");
  LoaderOptions options = read_options(json);
  return Loader(dataset ? *dataset : read_dataset(json), std::move(options));
}

Loader::Iterator Loader::iterate() { return Iterator(*state_); }

void Loader::start_epoch() {
  state_->drop(state_->started);
  state_->started = state_->open();
  state_->start(state_->started, true);
}

std::int64_t Loader::remaining() const {
  const EpochTracker::Cursor* cursor = state_->tracker().find(state_->in_use());
  return cursor != nullptr && cursor->order ? cursor->remaining() : 0;
}

std::optional<Batch> Loader::next() { return next_of(*state_, state_->in_use()); }

Batch Loader::peek() {
  require_host(*state_);
  return peek_staged().host;
}

std::optional<StagedBatch> Loader::next_staged() {
  return next_staged_of(*state_, state_->in_use());
}

StagedBatch Loader::peek_staged() { return std::move(state_->peek().batches[0]); }

std::string Loader::config() const { return state_->config(true); }
const Dataset& Loader::dataset() const { return state_->dataset(); }
std::int64_t Loader::size() const { return state_->size(); }
bool Loader::wait(std::chrono::milliseconds timeout) { return state_->wait(timeout); }
void Loader::set_epoch(std::int64_t epoch) { state_->set_epoch(epoch); }

void Loader::set_transforms(std::vector<Transform> transforms) {
  state_->set_transforms(std::move(transforms));
}

std::string Loader::state_dict() const { return state_->state_dict(); }
void Loader::load_state_dict(std::string_view state) { state_->load_state_dict(state); }
std::string Loader::stats(bool reset) { return state_->stats(reset); }
void Loader::close() { state_->close(); }

}  // namespace dlcache
