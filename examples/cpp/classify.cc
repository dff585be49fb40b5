// Calls a classifier from several threads at once, each on an array of its own, and picks the best class with a
// single op. The model has one input of floats, and scores the classes along the last axis of its first output.
//
//   cmake -B build && cmake --build build
//   build/classify ../classifier.mlir

#include <algorithm>
#include <berth/berth.hpp>
#include <future>
#include <iostream>
#include <numeric>
#include <vector>

namespace {

struct Answer {
  int label;
  float score;
};

Answer Classify(const berth::Model& model, int request) {
  std::vector<int64_t> shape = model.signature().inputs().at(0).shape.value();
  std::ranges::replace(shape, -1, 1);
  std::vector<float> features(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
  features[request % features.size()] = 1;

  // The model reads `features` where it lies.
  const berth::Tensor input = berth::Tensor::Wrap(model.device(), shape, features);
  const berth::Tensor scores = model.Run({input}).at(0);

  const berth::Op top_k(model.device(), "top_k", {{"k", 1}});
  const std::vector<berth::Tensor> best = top_k.Run({scores}, 2);
  return {.label = best[1].elements<int32_t>()[0], .score = best[0].elements<float>()[0]};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " MODEL\n";
    return 2;
  }
  try {
    const berth::Context context;
    const berth::Model model(context.device(), argv[1]);

    std::vector<std::future<Answer>> answers;
    for (int request = 0; request < 4; ++request) {
      answers.push_back(std::async(std::launch::async, Classify, model, request));
    }
    for (std::future<Answer>& future : answers) {
      const Answer answer = future.get();
      std::cout << "class " << answer.label << " with " << answer.score << "\n";
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
