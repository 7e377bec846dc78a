#include "dlcache/upload_path.hpp"

#include <cstdlib>

#include "base/json.hpp"
#include "device/self_check.hpp"

namespace dlcache {

std::optional<std::string> torch_upload_reason(int gpu) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): dlcache never changes the environment.
  const char* variable = std::getenv("DLCACHE_UPLOAD");
  const std::string_view chosen = variable == nullptr ? "" : variable;
  if (chosen == "torch") {
    return "DLCACHE_UPLOAD is set to torch";
  }
  if (!chosen.empty()) {
    reject(R"(DLCACHE_UPLOAD must be "torch" or unset, not {})", quote(chosen));
  }
  return check_gpu(gpu);
}

std::string describe_upload(std::string_view config, const Device& device, bool pin_memory,
                            const std::optional<std::string>& reason) {
  Json json = parse_json(config, "the configuration");
  json["device"] = std::visit([](const auto& value) { return Json(value); }, device);
  json["pin_memory"] = pin_memory;
  json["upload"] = reason ? "torch" : "native";
  json["upload_reason"] = reason ? Json(*reason) : Json();
  return dump_json(json);
}

}  // namespace dlcache
