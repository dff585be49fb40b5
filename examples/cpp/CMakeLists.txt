cmake_minimum_required(VERSION 3.16)
project(classify LANGUAGES CXX)

find_package(berth 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(classify classify.cc)
target_link_libraries(classify PRIVATE berth::berth Threads::Threads)
target_compile_features(classify PRIVATE cxx_std_20)
