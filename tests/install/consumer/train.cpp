// Trains a perceptron on the mean colours of a cache's images, and prints its accuracy.
#include <algorithm>
#include <array>
#include <dlcache/dlcache.hpp>
#include <iostream>
#include <numeric>

int main(int /*count*/, char** arguments) try {
  namespace T = dlcache::transforms;
  using Colour = std::array<float, 3>;
  const dlcache::Dataset data(arguments[1]);
  dlcache::Loader loader(
      data, {.shuffle = true,
             .seed = 0,
             .transforms = {T::RandomResizedCrop{{32}}, T::Resize{{1, 1}}, T::ToDtype{}}});
  std::array<Colour, 3> weights = {};
  int right = 0;
  for (int epoch = 0; epoch < 5; ++epoch) {
    right = 0;
    for (loader.start_epoch(); const auto batch = loader.next();) {
      const auto* colour = reinterpret_cast<const float*>(batch->at("image").data.get());
      Colour& wanted =
          weights.at(*reinterpret_cast<const std::size_t*>(batch->at("label").data.get()));
      Colour& chosen = *std::ranges::max_element(weights, {}, [&](const Colour& own) {
        return std::inner_product(own.begin(), own.end(), colour, 0.0F);
      });
      right += &chosen == &wanted ? 1 : 0;
      for (std::size_t i = 0; i < 3; ++i) {
        wanted[i] += colour[i];
        chosen[i] -= colour[i];
      }
    }
  }
  std::cout << right / static_cast<double>(data.size()) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
