//! The order in which the agent runs a document.

/// Document order, but with each instance's dependencies before it. The error is an instance in a cycle.
pub(super) fn dependencies_first(dependencies: &[Vec<usize>]) -> Result<Vec<usize>, usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unseen,
        Open,
        Placed,
    }
    let mut states = vec![State::Unseen; dependencies.len()];
    let mut order = Vec::with_capacity(dependencies.len());
    // Its own stack, because a chain can be as long as the document.
    let mut stack = Vec::new();
    for start in 0..dependencies.len() {
        stack.push((start, 0));
        while let Some((position, visited)) = stack.pop() {
            match (states[position], dependencies[position].get(visited)) {
                (State::Placed, _) => {}
                (State::Open, _) if visited == 0 => return Err(position),
                (_, Some(&dependency)) => {
                    states[position] = State::Open;
                    stack.extend([(position, visited + 1), (dependency, 0)]);
                }
                (_, None) => {
                    states[position] = State::Placed;
                    order.push(position);
                }
            }
        }
    }
    Ok(order)
}
