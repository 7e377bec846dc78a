#include "dlcache/loader.hpp"

#include "loader/engine.hpp"
#include "loader/options.hpp"

namespace dlcache {

struct Loader::State : Engine {
  using Engine::Engine;

  void require_host() const {
    if (!recipe().placement.gpus().empty()) {
      reject("the loader has a device, so its batches come from next_staged and peek_staged");
    }
  }
};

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

std::optional<Batch> Loader::next() {
  state_->require_host();
  auto batch = next_staged();
  return batch ? std::optional(std::move(batch->host)) : std::nullopt;
}

Batch Loader::peek() {
  state_->require_host();
  return peek_staged().host;
}

std::optional<StagedBatch> Loader::next_staged() {
  auto delivery = state_->next();
  return delivery ? std::optional(std::move(delivery->batches[0])) : std::nullopt;
}

StagedBatch Loader::peek_staged() { return std::move(state_->peek().batches[0]); }

std::string Loader::config() const { return state_->config(true); }
const Dataset& Loader::dataset() const { return state_->dataset(); }
std::int64_t Loader::size() const { return state_->size(); }
std::int64_t Loader::remaining() const { return state_->remaining(); }
void Loader::start_epoch() { state_->start_epoch(); }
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
