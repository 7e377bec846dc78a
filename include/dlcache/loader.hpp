// A Loader turns a Dataset into batches ahead of time, on threads that all loaders share. Only one
// thread may use it at a time. A forked child may keep using its copy, unless that uses a GPU.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "dlcache/array.hpp"
#include "dlcache/dataset.hpp"
#include "dlcache/samplers.hpp"
#include "dlcache/transforms.hpp"
#include "dlcache/upload.hpp"

namespace dlcache {

/// How a batch's images lie in memory. Their shape is B×C×H×W either way.
enum class MemoryFormat : std::uint8_t { contiguous, channels_last };

/// A device ("cpu" or "cuda:N") for all numeric arrays of a batch, or a map from array names to
/// devices. Arrays that the map does not name stay on the CPU.
using Device = std::variant<std::string, std::map<std::string, std::string>>;

/// The options from `num_workers` to `allocate_pinned` only trade speed against memory, and change
/// no batch's values. The loader chooses any option that is unset, and `Loader::config` shows it.
struct LoaderOptions {
  std::int64_t batch_size = 1;
  bool shuffle = false;
  /// Drops an epoch's last batch if it is not full. The loader throws if that leaves no batch.
  bool drop_last = false;
  /// Decides the order of the samples, in place of `shuffle`.
  std::optional<Sampler> sampler = std::nullopt;
  /// Decides the batches, in place of the four options above.
  std::optional<BatchSampler> batch_sampler = std::nullopt;
  /// Decides the order and every random draw. Ranks must agree, so with several it defaults to 0.
  std::optional<std::uint64_t> seed = std::nullopt;
  std::vector<Transform> transforms = {};
  /// Names the fields to load. By default, all are loaded.
  std::optional<std::vector<std::string>> fields = std::nullopt;
  /// Adds "matrix", which maps each sample's stored coordinates to its output, as 3×3 float32.
  bool matrix = false;
  MemoryFormat memory_format = MemoryFormat::contiguous;
  /// Limits the threads that work for this loader at once. The default is this process's share of
  /// the cores. With 0, each batch is made by the thread that asks for it.
  std::optional<int> num_workers = std::nullopt;
  /// This many batches are kept ready, whatever the number of workers. More absorb longer stalls.
  std::optional<int> prefetch_factor = std::nullopt;
  /// If true, the loader prefetches before and across epochs. If false, it holds no batch buffers
  /// between epochs, and each epoch starts with a wait.
  bool persistent_workers = true;
  /// If this names a GPU, take the batches with `next_staged`.
  Device device = "cpu";
  /// If true, the arrays that stay on the host get their memory from `allocate_pinned`.
  bool pin_memory = false;
  /// Allocates pinned memory. Workers call it concurrently until the loader is closed. If it
  /// returns null, ordinary memory is used. The DataLoader of torch.hpp supplies it.
  std::function<std::shared_ptr<std::byte>(std::size_t bytes)> allocate_pinned = {};
  /// Each rank takes its slice of a global batch, which has `world_size` times `batch_size`
  /// samples. So that all ranks take equal steps, a random order pads its last global batch, and a
  /// fixed order evens out its last two where that is needed and possible.
  int rank = 0;
  int world_size = 1;
};

/// A batch has each field stacked over the samples, and "index", their positions in the dataset. A
/// field `f` with a ragged first axis is concatenated instead, and sample i owns the rows from
/// `f_offsets[i]` to `f_offsets[i + 1]`. Per-instance fields share "instance_offsets".
using Batch = Sample;

/// A batch of which some arrays are on their way to GPUs.
struct StagedBatch {
  Batch host;
  /// There is one upload for each GPU.
  std::vector<Upload> uploads;
};

class Engine;

class Loader {
 public:
  /// One pass over the loader, independent of any other pass. It counts as an epoch once it is
  /// asked for a second batch. The loader must outlive it.
  class Iterator {
   public:
    Iterator(Iterator&& other) noexcept;
    Iterator& operator=(Iterator&& other) noexcept;
    ~Iterator();

    /// These behave as the loader's own methods of the same names.
    std::optional<Batch> next();
    std::optional<StagedBatch> next_staged();

   private:
    friend class Loader;
    explicit Iterator(Engine& engine);

    Engine* engine_;
    std::uint64_t id_;
  };

  explicit Loader(const Dataset& dataset, LoaderOptions options = {});
  Loader(Loader&&) noexcept;
  Loader& operator=(Loader&&) noexcept;
  ~Loader();

  /// Rebuilds a loader from its `config`, on the dataset named there unless one is given.
  static Loader from_config(std::string_view config, const std::optional<Dataset>& dataset = {});

  /// Returns the effective configuration as JSON, with every automatic choice filled in.
  [[nodiscard]] std::string config() const;

  [[nodiscard]] const Dataset& dataset() const;

  /// Returns the number of batches in an epoch.
  [[nodiscard]] std::int64_t size() const;

  Iterator iterate();

  /// Ends the epoch that the last call started, and starts the next one. The first is epoch 0, and
  /// `set_epoch` can name another.
  void start_epoch();

  /// Returns the current epoch's next batch, or nothing at its end. If a batch could not be made,
  /// this throws, and the next call returns the following batch.
  std::optional<Batch> next();

  /// Returns the number of batches left in the current epoch.
  [[nodiscard]] std::int64_t remaining() const;

  /// Returns a copy of the next batch, from this epoch or else the following one.
  Batch peek();

  /// These are `next` and `peek` for any `device`, including a GPU.
  std::optional<StagedBatch> next_staged();
  StagedBatch peek_staged();

  /// Waits for the batch that `peek` would return. Returns true once it and `next` will not block.
  bool wait(std::chrono::milliseconds timeout);

  /// Names the epoch that the next `start_epoch` starts.
  void set_epoch(std::int64_t epoch);

  /// Replaces the transforms, starting with the next batch.
  void set_transforms(std::vector<Transform> transforms);

  /// Returns the loader's position in its run, as a small JSON object that any rank can load. After
  /// an epoch's last batch, the position is the start of the next epoch.
  [[nodiscard]] std::string state_dict() const;

  /// Ends the current epoch. The next `start_epoch` resumes at the saved position, with the saved
  /// seed. The number of ranks may differ if the global batch size does not. To resume inside an
  /// epoch, a sampler must have the same indices as before, or starting the epoch throws.
  void load_state_dict(std::string_view state);

  /// Returns JSON that says how long the caller has waited and for what, with a verdict in words.
  /// `reset` restarts the counters.
  std::string stats(bool reset = false);

  /// Stops the work and frees the buffers that no batch holds. No batch can be asked for
  /// afterwards. With a GPU, this and the destructor wait for the deliveries that are queued.
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dlcache
