cmake_minimum_required(VERSION 3.16)
project(run_model LANGUAGES C)

find_package(berth 0.1 REQUIRED)

add_executable(run_model run_model.c)
target_link_libraries(run_model PRIVATE berth::berth)
