use scheduled_core::rules::{Class, Turns};

#[test]
fn priority_goes_first_and_then_the_kinds_take_turns() {
    let (r, o) = (Some(Class::Recurring), Some(Class::OneShot));
    // The highest priority that is due among recurring jobs and among one-shots, and who gets the next three slots.
    let rows = [
        (None, None, [None; 3]),
        (Some(-5), None, [r; 3]),
        (None, Some(-5), [o; 3]),
        (Some(1), Some(0), [r; 3]),
        (Some(0), Some(1), [o; 3]),
        (Some(0), Some(0), [r, o, r]),
    ];
    for (recurring, one_shot, expected) in rows {
        let mut turns = Turns::default();
        assert_eq!([(); 3].map(|()| turns.take(recurring, one_shot)), expected, "{recurring:?} and {one_shot:?}");
    }
}
